"""How many tokens a prompt's blocks take, and what is known of a model's window and prices."""
