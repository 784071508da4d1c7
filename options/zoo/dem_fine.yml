# dl2g-small, run 4: DEM goes on with tight bands, which hold twice the lenses for the time, and a loss on fine detail.
_base_: [../dem.yml, common.yml]
name: zoo_dem_fine
manual_seed: 1

datasets:
  train:
    inspector: experiments/zoo_dem_wide
    tight: true
    hidden_eyes: 0.06
    batch_size_per_gpu: 16
    seed: 31
  val:
    tight: false

path:
  pretrain_network_g: experiments/zoo_dem_wide

train:
  total_iter: 4500
  warmup_iter: 30
  ema_decay: 0.997
  optim_g: {lr: 1e-3, weight_decay: 0.05}
  scheduler: {type: LinearDecayLR, hold: 0.3}
  loss_weights: {rms: 1.0, l1: 0.7, edge: 0.3, detail: 1.2, colour: 1.0, log_map: 0, masks: 0.06, eyewear: 0.004}
