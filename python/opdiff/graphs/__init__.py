"""The op `graph`: several nodes that are checked whole, so that a compiler may fuse them. See docs/compilers.md.

`text` reads and writes a graph, and `evaluation` runs it in PyTorch, which is both its reference and what
`torch:compile` compiles. `modules` and `stretches` take graphs from models, `chains` draws them, and `edits` cuts them.
"""
