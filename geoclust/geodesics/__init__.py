"""From tensors to charts and solvers: exp, log and length."""
