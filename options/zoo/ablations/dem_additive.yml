# The other of the two runs: a DEM whose map is additive.
_base_: dem_multiplicative.yml
name: zoo_dem_additive

network_g:
  additive: true
