_base_: [../gcr.yml, common.yml]
name: pairs_gcr

path:
  pretrain_network_g: dl2g-small  # Fine-tunes the bundled model; null starts afresh.
  pretrain_network_dem: experiments/pairs_dem
  pretrain_network_lsdm: experiments/pairs_lsdm

train:
  optim_g: {lr: 3e-4}
