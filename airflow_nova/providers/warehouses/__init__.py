"""Sources that are read with plain SQL: one body of logic, and for each system a dialect and a driver."""
