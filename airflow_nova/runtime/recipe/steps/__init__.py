"""What each kind of node does to a flow. A step checks its parameters at once, and reads rows only later."""
