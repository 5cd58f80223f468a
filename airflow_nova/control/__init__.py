"""The store, and one service per noun: every rule on who may do what."""
