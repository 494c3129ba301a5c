"""Check a derivation: its identities, or a researcher's formulas entry by entry."""

from geoclust.symbolic.verify.claims import verify_claims
from geoclust.symbolic.verify.report import Finding, Report

__all__ = ["Finding", "Report", "verify_claims"]
