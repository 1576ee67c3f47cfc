"""Error bounds for a PyTorch function, from nothing but the function. docs/fused.md gives the rules.

`recorder` notes its ATen ops on a `tape`, `runs` replays that in f64 with and without the errors of `model`, and
`ensemble` makes bounds of the differences. Only the worker of an ops file imports this.
"""
