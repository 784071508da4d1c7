# The three runs of options/pairs/, through the whole pipeline, face finding included.
name: pairs
protocol: native

path:
  pretrain_network_dem: experiments/pairs_dem
  pretrain_network_lsdm: experiments/pairs_lsdm
  pretrain_network_gcr: experiments/pairs_gcr

datasets:
  test:
    dataroot: datasets/pairs/test
