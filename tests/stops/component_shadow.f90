! A component of a component is allocated in the argument, but not in its shadow.
module model
  type :: layer
    real(8), allocatable :: weights(:)
  end type
  type :: network
    integer :: depth
    type(layer), allocatable :: layers(:)
  end type
contains
  real(8) function norm(net)
    type(network) :: net
    norm = sum([(net%layers(i)%weights(1)**2, i = 1, net%depth)])
  end function
end module

program main
  use enzyme
  use model
  type(network) :: net, shadow
  net = network(2, [layer([1, 2]), layer([3, 4, 5])])
  shadow = net
  deallocate (shadow%layers(2)%weights)
  call enzyme_autodiff(norm, net, shadow)
end program
