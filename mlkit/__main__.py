"""`python -m mlkit` is the `mlkit` command."""

from mlkit.operations.cli import main

raise SystemExit(main())
