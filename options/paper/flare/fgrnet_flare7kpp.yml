# FGRNet on the templates of Flare7K++.
_base_: fgrnet.yml
name: paper_fgrnet_flare7kpp

datasets:
  train:
    templates:
      - {dataroot: datasets/Flare7Kpp/Flare7K, ratio: 0.5}
      - {dataroot: datasets/Flare7Kpp/Flare-R, ratio: 0.5}
    recipe: flare7kpp
