"""`--trace`: what a command uses from outside its checkout."""
