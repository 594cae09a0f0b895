"""Where pictures come from, how they are stored, decoded and screened."""
