"""The gate: policies, facts and the pure decision."""
