# dl2g-small, run 1: DEM on drawn frames alone, whose lens masks are exact. It traces the real lenses for run 2.
_base_: [../dem.yml, common.yml]
name: zoo_dem_drawn

datasets:
  train:
    inspector: null
    batch_size_per_gpu: 12

train:
  total_iter: 1200
  warmup_iter: 100
  scheduler: {type: LinearDecayLR, hold: 0.8}
