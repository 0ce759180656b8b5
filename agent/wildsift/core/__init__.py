"""The terms, records and rules that every part shares. No I/O."""
