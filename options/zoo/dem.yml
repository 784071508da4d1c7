# dl2g-small, run 2: DEM goes on from run 1, now with real glasses too.
_base_: [../dem.yml, common.yml]
name: zoo_dem
manual_seed: 1

datasets:
  train:
    inspector: experiments/zoo_dem_drawn
    batch_size_per_gpu: 16

path:
  pretrain_network_g: experiments/zoo_dem_drawn

train:
  total_iter: 8000
  warmup_iter: 50
  ema_decay: 0.998
  scheduler: {type: LinearDecayLR, hold: 0.2}
