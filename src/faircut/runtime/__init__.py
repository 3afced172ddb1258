"""Run context, threads, compilation and memory limits."""
