"""The only code that can say `proved`: normal forms, signs, axioms, and the checking of certificates."""
