"""What the made-up community writes about: topics, their niches, and the words of each niche."""

TOPICS: dict[str, dict[str, str]] = {
    "knitting": {
        "socks": "heel toe cuff gusset needles yarn merino stripes",
        "sweaters": "yoke sleeve cables cardigan wool yarn gauge swatch",
        "lace": "shawl chart mohair blocking edging silk needles repeat",
    },
    "gardening": {
        "ponds": "frogs lilies newts reeds liner tadpoles algae planting",
        "vegetables": "tomatoes compost seedlings beans allotment harvest soil slugs",
        "houseplants": "monstera cuttings repotting ferns windowsill humidity soil roots",
    },
    "baking": {
        "sourdough": "starter crumb loaf levain rye crust flour oven",
        "pastry": "croissants butter lamination tart custard choux flour glaze",
        "cakes": "sponge icing layers ganache lemon batter butter oven",
    },
    "astronomy": {
        "telescopes": "eyepiece mirror aperture collimation mount finder sky focus",
        "planets": "jupiter saturn rings opposition moons transit orbit sky",
        "nebulae": "orion exposure stacking filters hydrogen dust stars focus",
    },
    "cycling": {
        "bikepacking": "panniers gravel tent route ferry climb saddle miles",
        "bike repair": "chain derailleur spokes brakes bearings puncture tyres grease",
        "commuting": "lanes traffic lights mudguards rain cargo tyres miles",
    },
    "painting": {
        "watercolour": "wash pigment granulation paper glazing brush palette bloom",
        "portraits": "likeness sitter oils skin shadows canvas brush underpainting",
        "urban sketching": "ink rooftops sketchbook perspective cafe pen paper facade",
    },
    "programming": {
        "python": "typing asyncio packaging generators pytest decorators code bug",
        "databases": "index query transaction replica planner schema latency bug",
        "compilers": "parser bytecode inlining registers lexer optimiser code tests",
    },
    "music": {
        "jazz": "quartet saxophone standards bebop solo swing chords record",
        "synthesizers": "oscillator patch modular sequencer envelope drone tempo record",
        "folk": "fiddle ballad banjo reel chorus mandolin chords tune",
    },
    "books": {
        "science fiction": "starship aliens robots trilogy colony future novel chapter",
        "poetry": "sonnet stanza metre haiku rhyme verse anthology translation",
        "mysteries": "detective alibi clue suspect inspector twist novel chapter",
    },
    "wildlife": {
        "birds": "warbler migration binoculars heron nest plumage marsh sighting",
        "moths": "caterpillar hawkmoth wings lamp cocoon antennae species sighting",
        "fungi": "chanterelle spores gills bracket mycelium woodland species moss",
    },
}

TITLES = (
    "Notes on {}",
    "The {} Diary",
    "Mostly {}",
    "{} After Dark",
    "A Year of {}",
    "Slow {}",
    "{} for Beginners",
    "Weekend {}",
    "Letters About {}",
    "Adventures in {}",
    "The {} Almanac",
    "Too Much {}",
)

SENTENCES = (
    "This week was all about {} and {}.",
    "I keep changing my mind about {}, and now about {} too.",
    "Three things I learned about {} while thinking of {}.",
    "Someone asked about {}, so here is how I got from there to {}.",
    "More on {} soon, once I understand {}.",
)

# Tags that authors use out of habit, whatever they write about.
HABITS = ("personal", "how to", "weekend project", "long read", "work in progress", "ask me")
