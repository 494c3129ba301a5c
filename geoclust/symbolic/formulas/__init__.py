"""Reading, simplifying, differentiating and evaluating formulas."""
