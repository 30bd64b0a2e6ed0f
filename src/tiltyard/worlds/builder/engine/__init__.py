"""The builder's compiled rules. The environments and the judge all run these, and only these."""
