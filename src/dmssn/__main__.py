"""`python -m dmssn`, which is also how torchrun starts the command."""

from dmssn.cli import main

main()
