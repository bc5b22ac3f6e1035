"""Concept curation: a curator names a code, and answers proposals until the concept is complete.

The method is that of "Human-in-the-Loop Learning of Interpretable and Intuitive
Representations". `engine` holds a session, `view` and `decisions` the JSON that goes in and out
of it, `strategy` the ways to choose a proposal, and `simulate` the simulated curator.
"""
