"""What the canvas and the connections page need beyond the other services."""
