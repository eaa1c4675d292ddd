"""What a method's handler sees of one open session: its requests, counted, and what is known around them."""
