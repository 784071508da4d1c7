# dl2g-small, run 8: GCR on what the finished DEM and LSDM produce, with most weight on colour.
_base_: [../gcr.yml, common.yml]
name: zoo_gcr
manual_seed: 3

datasets:
  train:
    inspector: experiments/zoo_dem_wide
    batch_size_per_gpu: 8
    negatives: false
    seed: 26

path:
  pretrain_network_dem: experiments/zoo_dem_whole
  pretrain_network_lsdm: experiments/zoo_lsdm_whole

train:
  total_iter: 400
  warmup_iter: 20
  loss_weights: {rms: 0.5, l1: 0.5, edge: 0.5, colour: 2.0}

val:
  val_freq: 400
