"""Model-labelled word concepts, in the manner of the concept paper's lists for Yelp reviews.

A language model wrote them from each corpus's list of common words, before any proposer was run
on it. The first three words of a concept are its seeds.

    python -m tests.benchmarks.word_concepts FOLDER

writes the clothing reviews' events.csv, labels.csv, cohort.yaml and truth.csv.
"""

import sys
from pathlib import Path

import polars as pl

from tests.conftest import PUBLIC_DATA
from tests.support import corpora

CLOTHING = {
    "colour": "black blue white red green grey gray navy pink orange yellow brown cream ivory "
    "purple gold beige peach coral burgundy lavender silver taupe color colors colored",
    "praise of looks": "beautiful gorgeous lovely pretty cute adorable stunning elegant chic "
    "classy stylish beautifully fabulous attractive beauty flattering",
    "disappointment": "disappointed sadly unfortunately disappointing disappointment sad bummer "
    "bummed shame alas regret disappoint",
    "sending back": "return returned returning exchange exchanged sent send sending refund",
    "too roomy": "huge baggy boxy oversized shapeless tent sack bulky enormous voluminous loose "
    "swimming billowy roomy large big wide",
    "fabric": "cotton wool polyester fabric material silk linen rayon denim knit lace velvet "
    "leather jersey fabrics materials cloth",
    "part of the body": "hips shoulders chest waist bust arms arm legs leg thighs thigh torso "
    "shoulder hip neck knee knees belly stomach tummy butt ankle ankles boobs bum",
    "price": "price expensive money sale worth cost pricey paid pay discount sales deal cheap",
}

PAPERS = {
    "evolution": "genetic evolutionary fitness evolution evolve evolved evolving population "
    "populations crossover mutation",
    "probability": "bayesian probability posterior probabilistic probabilities prior priori "
    "likelihood bayes distribution distributions belief stochastic density conditional",
    "neural networks": "neural backpropagation neurons network networks nets connectionist "
    "feedforward perceptron multilayer layer activation sigmoidal recurrent synaptic",
    "sampling": "sampling gibbs carlo monte mcmc sampler markov chain chains",
    "experiments": "experiments empirical tested experimental experiment experimentally "
    "empirically benchmark tests test testing evaluated evaluation trials simulations",
    "funding": "grant supported foundation national office contract support nsf",
    "improvement": "improve outperforms improvement improved improves improving improvements "
    "superior outperform faster speedup",
    "proof": "prove bounds theorem proof proved bound upper lower polynomial asymptotic",
}


def write_clothing(folder):
    corpora.good_or_bad(corpora.clothing(PUBLIC_DATA)).write(folder, min_patients=11)
    rows = [
        {"concept": name, "code": f"word:{word}", "seed": int(place < 3)}
        for name, words in CLOTHING.items()
        for place, word in enumerate(words.split())
    ]
    pl.DataFrame(rows).write_csv(folder / "truth.csv")


if __name__ == "__main__":
    write_clothing(Path(sys.argv[1]))
