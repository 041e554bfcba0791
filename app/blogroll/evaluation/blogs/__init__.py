"""The blog methods of Shin et al. (2015), and their experiments."""
