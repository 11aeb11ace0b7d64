"""The verifier: it simulates a proposed law, and gives its reward, feedback and verdict.

Nothing here asks a language model.
"""
