"""FORGE: plans a contract, builds it test-first, and revises."""
