"""Facts that a model derives about records, each paid for once and unconfirmed until a person says so."""
