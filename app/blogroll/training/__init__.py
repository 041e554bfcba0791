"""From a snapshot to a published model: split, tune, fit, validate."""
