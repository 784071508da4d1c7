# dl2g-small, run 1: DEM from scratch. The bundled DEM only traces the real lenses and lifts their glare.
_base_: [../dem.yml, common.yml]
name: zoo_dem
manual_seed: 1

datasets:
  train:
    hidden_eyes: 0.06
    seed: 31

train:
  total_iter: 16000
  warmup_iter: 200
  optim_g: {lr: 2e-3, weight_decay: 0.1}
  scheduler: {type: LinearDecayLR, hold: 0.3}
  loss_weights: {rms: 1.0, l1: 0.7, edge: 0.3, detail: 1.2, colour: 1.0, log_map: 0, masks: 0.06, eyewear: 0.004}
