"""The chopped picture method of Ise et al. (2018), as Kameoka et al. (2022) apply it."""
