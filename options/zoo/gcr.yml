# dl2g-small, run 4: GCR on what the finished DEM and LSDM produce.
_base_: [../gcr.yml, common.yml]
name: zoo_gcr
manual_seed: 3

datasets:
  train:
    inspector: experiments/zoo_dem
    batch_size_per_gpu: 4

path:
  pretrain_network_dem: experiments/zoo_dem
  pretrain_network_lsdm: experiments/zoo_lsdm

train:
  total_iter: 1000

val:
  val_freq: 500
