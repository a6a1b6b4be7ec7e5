"""Running and training the models. Only workers and commands import this."""
