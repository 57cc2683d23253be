"""What the data means, decided once.

Every verb and front end hands `interpret` the `Options` that were declared and the `Facts` that
the data shows, and acts on the `Problem` that it returns.
"""
