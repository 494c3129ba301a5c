"""The built-in metrics. They register and behave exactly as anyone's plugin does."""
