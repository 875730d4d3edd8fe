! Hydraulics: shallow water by finite volumes on a mesh of triangles, differentiated in the initial depth.
module meshes
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none

  ! The normal points from the left cell to the right one. A wall has no right cell, which is written 0.
  type :: edge
    integer :: left, right
    real(dp) :: normal(2), length
  end type edge

  type :: mesh
    type(edge), allocatable :: edges(:)
    real(dp), allocatable :: area(:)
  end type mesh

end module meshes

! A state is the depth and the two components of the discharge.
module fluxes
  use meshes, only: dp
  implicit none
  private
  public :: rusanov, mirrored
  real(dp), parameter :: gravity = 9.81_dp

contains

  pure function flux(q, normal) result(f)
    real(dp), intent(in) :: q(3), normal(2)
    real(dp) :: f(3)

    f = q*(dot_product(q(2:3), normal)/q(1))
    f(2:3) = f(2:3) + 0.5_dp*gravity*q(1)**2*normal
  end function flux

  pure real(dp) function wave_speed(q, normal)
    real(dp), intent(in) :: q(3), normal(2)

    wave_speed = abs(dot_product(q(2:3), normal))/q(1) + sqrt(gravity*q(1))
  end function wave_speed

  pure function rusanov(left, right, normal) result(f)
    real(dp), intent(in) :: left(3), right(3), normal(2)
    real(dp) :: f(3), speed

    speed = max(wave_speed(left, normal), wave_speed(right, normal))
    f = 0.5_dp*(flux(left, normal) + flux(right, normal) - speed*(right - left))
  end function rusanov

  pure function mirrored(q, normal) result(ghost)
    real(dp), intent(in) :: q(3), normal(2)
    real(dp) :: ghost(3)

    ghost(1) = q(1)
    ghost(2:3) = q(2:3) - 2*dot_product(q(2:3), normal)*normal
  end function mirrored

end module fluxes

module flood_model
  use meshes, only: dp, mesh
  use fluxes, only: rusanov, mirrored
  implicit none

contains

  subroutine net_outflow(grid, q, outflow)
    type(mesh), intent(in) :: grid
    real(dp), intent(in) :: q(:, :)
    real(dp), intent(out) :: outflow(:, :)
    real(dp) :: inside(3), outside(3), f(3)
    integer :: i

    outflow = 0
    do i = 1, size(grid%edges)
      associate (e => grid%edges(i))
        inside = q(:, e%left)
        if (e%right > 0) then
          outside = q(:, e%right)
        else
          outside = mirrored(inside, e%normal)
        end if
        f = e%length*rusanov(inside, outside, e%normal)
        outflow(:, e%left) = outflow(:, e%left) + f
        if (e%right > 0) outflow(:, e%right) = outflow(:, e%right) - f
      end associate
    end do
  end subroutine net_outflow

  subroutine flood(grid, nsteps, dt, depth, gauged, loss)
    type(mesh), intent(in) :: grid
    integer, intent(in) :: nsteps
    real(dp), intent(in) :: dt, depth(size(grid%area)), gauged(size(grid%area))
    real(dp), intent(out) :: loss
    real(dp), allocatable :: q(:, :), outflow(:, :)
    integer :: step, cell

    allocate (q(3, size(depth)), outflow(3, size(depth)))
    q(1, :) = depth
    q(2:, :) = 0
    do step = 1, nsteps
      call net_outflow(grid, q, outflow)
      do cell = 1, size(depth)
        q(:, cell) = q(:, cell) - dt/grid%area(cell)*outflow(:, cell)
      end do
    end do
    loss = sum(grid%area*(q(1, :) - gauged)**2)
  end subroutine flood

end module flood_model

include '../harness.f90'

module mesh_flood_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use meshes, only: mesh, edge
  use flood_model, only: flood
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  type(mesh) :: grid
  integer :: n, nsteps
  real(dp) :: dt = 0.02_dp
  real(dp), allocatable :: gauged(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '12 8'
    if (large) sizes = '100 56'
    read (sizes, *) n, nsteps
    call triangulate()
    x0 = uniform(2*n*n, 1.0_dp, 2.0_dp)
    gauged = uniform(2*n*n, 1.0_dp, 2.0_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  ! Halves each of n by n squares. The cells are numbered in order only roughly, as by a mesh generator.
  subroutine triangulate()
    real(dp), parameter :: east(2) = [1, 0], north(2) = [0, 1], root2 = sqrt(2.0_dp)
    integer :: label(2*n*n), cell(2, 0:n + 1, 0:n + 1), i, j
    real(dp) :: jump(2*n*n)

    label = [(i, i=1, size(label))]
    jump = uniform(size(label), 0.0_dp, 64.0_dp)
    do i = 1, size(label)
      j = min(size(label), i + int(jump(i)))
      if (j > i) label([i, j]) = label([j, i])
    end do
    cell = 0
    cell(:, 1:n, 1:n) = reshape(label, [2, n, n])
    grid%area = spread(0.5_dp, 1, size(label))
    grid%edges = [((edge(cell(1, i, j), cell(2, i, j), (east + north)/root2, root2), &
      edge(cell(2, i, j), cell(1, i + 1, j), east, 1), edge(cell(2, i, j), cell(1, i, j + 1), north, 1), &
      i=1, n), edge(cell(1, 1, j), 0, -east, 1), edge(cell(1, j, 1), 0, -north, 1), j=1, n)]
  end subroutine triangulate

  subroutine run_primal()
    call flood(grid, nsteps, dt, x, gauged, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(flood, enzyme_const, grid, enzyme_const, nsteps, enzyme_const, dt, &
      enzyme_dup, x, dx, enzyme_const, gauged, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(flood, enzyme_const, grid, enzyme_const, nsteps, enzyme_const, dt, &
      enzyme_dup, x, dx, enzyme_const, gauged, enzyme_dup, loss, dloss)
  end subroutine run_forward

end module mesh_flood_problem

program main
  use harness, only: benchmark
  use mesh_flood_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
