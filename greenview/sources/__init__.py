"""Where pictures come from: own photos and the providers, behind one contract."""
