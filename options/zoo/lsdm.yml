# dl2g-small, run 3: LSDM on what the finished DEM leaves.
_base_: [../lsdm.yml, common.yml]
name: zoo_lsdm
manual_seed: 2

datasets:
  train:
    inspector: experiments/zoo_dem
    batch_size_per_gpu: 8

path:
  pretrain_network_dem: experiments/zoo_dem

train:
  total_iter: 3000
  patches: {per_image: 2}
  scheduler: {type: LinearDecayLR, hold: 0.3}
