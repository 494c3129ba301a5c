"""The lengths of α-geodesics, and of the Taylor curves that stand for them."""
