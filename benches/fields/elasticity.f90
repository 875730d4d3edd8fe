! Solid mechanics: finite-element forces in a neo-Hookean sheet, differentiated in its displacements and moduli.
module elasticity_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: residual_norm
  real(dp), parameter :: corner_x(4) = [-1, 1, 1, -1], corner_y(4) = [-1, -1, 1, 1], lame_ratio = 1.5_dp

contains

  ! Gradients of the bilinear shape functions at a Gauss point, and the Jacobian's determinant.
  subroutine shape_gradients(xi, eta, xe, grad, det)
    real(dp), intent(in) :: xi, eta, xe(2, 4)
    real(dp), intent(out) :: grad(2, 4), det
    real(dp) :: local(2, 4), jac(2, 2)
    integer :: a, i, j

    do a = 1, 4
      local(1, a) = corner_x(a)*(1 + corner_y(a)*eta)/4
      local(2, a) = corner_y(a)*(1 + corner_x(a)*xi)/4
    end do
    do j = 1, 2
      do i = 1, 2
        jac(i, j) = 0
        do a = 1, 4
          jac(i, j) = jac(i, j) + local(i, a)*xe(j, a)
        end do
      end do
    end do
    det = jac(1, 1)*jac(2, 2) - jac(1, 2)*jac(2, 1)
    do a = 1, 4
      grad(1, a) = (jac(2, 2)*local(1, a) - jac(1, 2)*local(2, a))/det
      grad(2, a) = (jac(1, 1)*local(2, a) - jac(2, 1)*local(1, a))/det
    end do
  end subroutine shape_gradients

  subroutine residual_norm(nodes, elements, connect, coords, u, shear, loss)
    integer, intent(in) :: nodes, elements, connect(4, elements)
    real(dp), intent(in) :: coords(2, nodes), u(2, nodes), shear(elements)
    real(dp), intent(out) :: loss
    real(dp) :: force(2, nodes), xe(2, 4), grad(2, 4), f(2, 2), stress(2, 2), det, volume, c
    integer :: e, q, a, i, j, node

    do node = 1, nodes
      force(1, node) = 0
      force(2, node) = 0.01_dp
    end do
    do e = 1, elements
      do a = 1, 4
        xe(1, a) = coords(1, connect(a, e))
        xe(2, a) = coords(2, connect(a, e))
      end do
      do q = 1, 4
        call shape_gradients(corner_x(q)/sqrt(3.0_dp), corner_y(q)/sqrt(3.0_dp), xe, grad, det)
        do j = 1, 2
          do i = 1, 2
            f(i, j) = merge(1, 0, i == j)
            do a = 1, 4
              f(i, j) = f(i, j) + u(i, connect(a, e))*grad(j, a)
            end do
          end do
        end do
        ! The first Piola-Kirchhoff stress.
        volume = f(1, 1)*f(2, 2) - f(1, 2)*f(2, 1)
        c = (lame_ratio*log(volume) - 1)/volume
        stress(1, 1) = shear(e)*(f(1, 1) + c*f(2, 2))
        stress(2, 1) = shear(e)*(f(2, 1) - c*f(1, 2))
        stress(1, 2) = shear(e)*(f(1, 2) - c*f(2, 1))
        stress(2, 2) = shear(e)*(f(2, 2) + c*f(1, 1))
        do a = 1, 4
          node = connect(a, e)
          do i = 1, 2
            force(i, node) = force(i, node) + det*(stress(i, 1)*grad(1, a) + stress(i, 2)*grad(2, a))
          end do
        end do
      end do
    end do
    loss = 0
    do node = 1, nodes
      loss = loss + force(1, node)**2 + force(2, node)**2
    end do
  end subroutine residual_norm

end module elasticity_model

include '../harness.f90'

module elasticity_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use elasticity_model, only: residual_norm
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: nx, ny
  integer :: nodes, elements
  integer, allocatable :: connect(:)
  real(dp), allocatable :: coords(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes
    integer :: i, j

    sizes = '16 20'
    if (large) sizes = '300 490'
    read (sizes, *) nx, ny
    nodes = (nx + 1)*(ny + 1)
    elements = nx*ny
    connect = [((j*(nx + 1) + i + [0, 1, nx + 2, nx + 1], i=1, nx), j=0, ny - 1)]
    coords = [((i, j, i=0, nx), j=0, ny)] + uniform(2*nodes, -0.15_dp, 0.15_dp)
    x0 = [uniform(2*nodes, -0.08_dp, 0.08_dp), uniform(elements, 0.8_dp, 1.2_dp)]
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call residual_norm(nodes, elements, connect, coords, x(:2*nodes), x(2*nodes + 1:), loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(residual_norm, enzyme_const, nodes, enzyme_const, elements, enzyme_const, connect, &
      enzyme_const, coords, enzyme_dup, x(:2*nodes), dx(:2*nodes), enzyme_dup, x(2*nodes + 1:), dx(2*nodes + 1:), &
      enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(residual_norm, enzyme_const, nodes, enzyme_const, elements, enzyme_const, connect, &
      enzyme_const, coords, enzyme_dup, x(:2*nodes), dx(:2*nodes), enzyme_dup, x(2*nodes + 1:), dx(2*nodes + 1:), &
      enzyme_dup, loss, dloss)
  end subroutine run_forward

end module elasticity_problem

program main
  use harness, only: benchmark
  use elasticity_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
