# The paper's central claim, in two short and equal runs: a DEM whose map is multiplicative.
_base_: ../dem_drawn.yml
name: zoo_dem_multiplicative

network_g:
  additive: false

train:
  total_iter: 900
  scheduler: {hold: 0.4}

val:
  val_freq: 300
