# The paper's central claim, in two short and equal runs: a DEM whose map is additive.
_base_: ../dem_drawn.yml
name: zoo_dem_additive

network_g:
  additive: true

train:
  total_iter: 900
  scheduler: {hold: 0.4}

val:
  val_freq: 300
