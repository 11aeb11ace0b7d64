"""Reading a reply as a chat model writes it, with words around its formulas.

`markup` makes plain lines of it, `mentions` finds the formulas and `stance` what the words say of
each. `laws` then takes the law that stands, and `values` the constants that go with it.
"""
