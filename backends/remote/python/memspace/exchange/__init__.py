"""Several libraries in one process, as in `--backend numpy+torch`. See docs/exchange.md."""
