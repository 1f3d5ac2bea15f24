"""Writes random pointer programs that have no undefined behaviour. A seed names one program.

Every pointer carries what is true of it on all paths (see builder.Pointer), and is used only in
ways that those facts allow. Much of the code brings a second pointer close to the first, so that an
analysis that loses track of which is which makes a false claim.
"""

from .program import module

__all__ = ["module"]
