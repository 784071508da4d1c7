# dl2g-small, run 8: GCR on what the finished DEM and LSDM produce, with most weight on colour.
_base_: [../gcr.yml, common.yml]
name: zoo_gcr
manual_seed: 5

datasets:
  train:
    inspector: experiments/zoo_dem_wide
    negatives: false
    seed: 35

path:
  pretrain_network_dem: experiments/zoo_dem_whole
  pretrain_network_lsdm: experiments/zoo_lsdm_sharp

train:
  total_iter: 700
  warmup_iter: 30
  ema_decay: 0.99
  optim_g: {lr: 1e-3, weight_decay: 0.02}
  scheduler: {type: LinearDecayLR, hold: 0.3}
  loss_weights: {rms: 0.3, l1: 0.5, edge: 0.3, colour: 2.5}
