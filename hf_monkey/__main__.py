"""`python -m hf_monkey`, which is also how `torchrun` and `accelerate launch` start it."""

from hf_monkey.cli import main

main()
